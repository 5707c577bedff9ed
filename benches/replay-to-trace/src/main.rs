//! Turns a Rocket League replay (standard input) into a motion trace (standard output).
//! The trace format is in docs/commands.md.

use std::collections::HashMap;
use std::io::{Read, Write};

use boxcars::{Attribute, ParserBuilder};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    let replay = ParserBuilder::new(&bytes)
        .must_parse_network_data()
        .parse()?;
    let frames = replay
        .network_frames
        .ok_or("the replay has no frames")?
        .frames;

    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    writeln!(out, "tick,entity,x,y,z,qx,qy,qz,qw,vx,vy,vz")?;
    // The game reuses actor ids; the trace never does.
    let mut entities: HashMap<i32, u32> = HashMap::new();
    let mut next = 0;
    for (tick, frame) in frames.iter().enumerate() {
        for actor in &frame.deleted_actors {
            if let Some(entity) = entities.remove(&actor.0) {
                writeln!(out, "{tick},{entity},,,,,,,,,,")?;
            }
        }
        for update in &frame.updated_actors {
            let Attribute::RigidBody(body) = &update.attribute else {
                continue;
            };
            let entity = *entities.entry(update.actor_id.0).or_insert_with(|| {
                next += 1;
                next - 1
            });
            let (p, q) = (body.location, body.rotation);
            let v = body.linear_velocity.map_or([0.0; 3], |v| [v.x, v.y, v.z]);
            // Centimetres to metres.
            writeln!(
                out,
                "{tick},{entity},{:.3},{:.3},{:.3},{:.5},{:.5},{:.5},{:.5},{:.3},{:.3},{:.3}",
                p.x / 100.0,
                p.y / 100.0,
                p.z / 100.0,
                q.x,
                q.y,
                q.z,
                q.w,
                v[0] / 100.0,
                v[1] / 100.0,
                v[2] / 100.0,
            )?;
        }
    }
    Ok(())
}
