//! Sounds, synthesised when the window opens.

use std::f32::consts::TAU;

use macroquad::audio::{PlaySoundParams, Sound, load_sound_from_bytes, play_sound};
use macroquad::prelude::Vec3;

use super::scene::Cue;
use crate::dice::Dice;

const SAMPLE_RATE: u32 = 44_100;
/// The distance at which a sound is half as loud, in metres.
const HALF_DISTANCE: f32 = 90.0;

/// A tone that glides between two pitches, mixed with muffled noise, as it dies away.
struct Recipe {
    cue: Cue,
    seconds: f32,
    pitch: [f32; 2],
    noise: f32,
    /// From 0, a rumble, to 1, a hiss.
    brightness: f32,
    loudness: f32,
}

const RECIPES: [Recipe; 5] = [
    Recipe {
        cue: Cue::Bullet,
        seconds: 0.16,
        pitch: [950.0, 160.0],
        noise: 0.25,
        brightness: 0.4,
        loudness: 0.3,
    },
    Recipe {
        cue: Cue::Beam,
        seconds: 0.55,
        pitch: [330.0, 250.0],
        noise: 0.2,
        brightness: 0.7,
        loudness: 0.35,
    },
    Recipe {
        cue: Cue::Missile,
        seconds: 0.9,
        pitch: [90.0, 260.0],
        noise: 0.85,
        brightness: 0.15,
        loudness: 0.5,
    },
    Recipe {
        cue: Cue::Hit,
        seconds: 0.12,
        pitch: [260.0, 90.0],
        noise: 0.6,
        brightness: 0.3,
        loudness: 0.35,
    },
    Recipe {
        cue: Cue::Explosion,
        seconds: 1.8,
        pitch: [75.0, 28.0],
        noise: 0.75,
        brightness: 0.03,
        loudness: 0.95,
    },
];

pub struct Sounds(Vec<(Cue, Sound)>);

impl Sounds {
    pub async fn new() -> Result<Self, macroquad::Error> {
        let mut sounds = Vec::new();
        for recipe in &RECIPES {
            sounds.push((
                recipe.cue,
                load_sound_from_bytes(&wave_file(&recipe.samples())).await?,
            ));
        }
        Ok(Self(sounds))
    }

    /// Plays the nearest of each kind of cue.
    pub fn play(&self, cues: &[(Cue, Vec3)], ear: Vec3) {
        for (kind, sound) in &self.0 {
            let distances = cues
                .iter()
                .filter(|(cue, _)| cue == kind)
                .map(|(_, at)| at.distance(ear));
            if let Some(distance) = distances.min_by(f32::total_cmp) {
                play_sound(
                    sound,
                    PlaySoundParams {
                        looped: false,
                        volume: HALF_DISTANCE / (HALF_DISTANCE + distance),
                    },
                );
            }
        }
    }
}

impl Recipe {
    fn samples(&self) -> Vec<i16> {
        let count = (self.seconds * SAMPLE_RATE as f32) as u32;
        let (mut dice, mut phase, mut muffled) = (Dice::new(3), 0.0, 0.0);
        let sample = |index: u32| {
            let done = index as f32 / count as f32;
            phase += TAU * self.pitch[0] * (self.pitch[1] / self.pitch[0]).powf(done)
                / SAMPLE_RATE as f32;
            muffled += (dice.between(-1.0, 1.0) - muffled) * self.brightness;
            let tone = (phase.sin() * 2.0).tanh();
            let mix = tone * (1.0 - self.noise) + muffled / self.brightness.sqrt() * self.noise;
            let envelope = (index as f32 / 120.0).min(1.0) * (1.0 - done).powi(2);
            (mix.tanh() * envelope * self.loudness * f32::from(i16::MAX)) as i16
        };
        (0..count).map(sample).collect()
    }
}

/// One channel of 16-bit samples, as a WAV file.
fn wave_file(samples: &[i16]) -> Vec<u8> {
    let size = samples.len() as u32 * 2;
    let format =
        [16, 1 | 1 << 16, SAMPLE_RATE, SAMPLE_RATE * 2, 2 | 16 << 16].map(u32::to_le_bytes);
    let header: [&[u8]; 6] = [
        b"RIFF",
        &(size + 36).to_le_bytes(),
        b"WAVEfmt ",
        format.as_flattened(),
        b"data",
        &size.to_le_bytes(),
    ];
    header
        .concat()
        .into_iter()
        .chain(samples.iter().flat_map(|sample| sample.to_le_bytes()))
        .collect()
}
