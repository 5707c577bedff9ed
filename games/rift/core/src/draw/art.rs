//! The pictures. `#` is white, `.` is black and a space is clear. Each gets a black outline.

use crate::flash::{Flash, flash};

pub const SIDE: u8 = 16;

/// For each of 16 columns, a word of the pixels that it covers and a word of the white ones.
pub type Picture = Flash<[u8; 64]>;

const fn picture(rows: [&[u8; 16]; 16]) -> [u8; 64] {
    let (mut solid, mut white) = ([0u16; 18], [0u16; 16]);
    let mut pixel = 0;
    while pixel < 256 {
        let (x, y) = (pixel % 16, pixel / 16);
        solid[x + 1] |= ((rows[y][x] != b' ') as u16) << y;
        white[x] |= ((rows[y][x] == b'#') as u16) << y;
        pixel += 1;
    }
    let mut bytes = [0; 64];
    let mut x = 0;
    while x < 16 {
        let cover = solid[x] | solid[x + 2] | solid[x + 1] | solid[x + 1] << 1 | solid[x + 1] >> 1;
        [bytes[4 * x], bytes[4 * x + 1]] = cover.to_le_bytes();
        [bytes[4 * x + 2], bytes[4 * x + 3]] = white[x].to_le_bytes();
        x += 1;
    }
    bytes
}

flash! {
    /// Mirrored on every other step, to walk.
    pub static FRONT: [u8; 64] = picture([
        b"                ",
        b"     ######     ",
        b"    ########    ",
        b"    #......#    ",
        b"    #.#..#.#    ",
        b"    ########    ",
        b"  ##..####..##  ",
        b" ####......#### ",
        b" ###.######.### ",
        b" ##.###..###.## ",
        b" ##.###..###.## ",
        b"    .######.    ",
        b"    ###..###    ",
        b"    ###  ###    ",
        b"   ####  ###    ",
        b"         ####   ",
    ]);
    pub static BACK: [u8; 64] = picture([
        b"                ",
        b"     ######     ",
        b"    ########    ",
        b"    ########    ",
        b"    ########    ",
        b"    .######.    ",
        b"  ##........##  ",
        b" ###.######.### ",
        b" ###.#....#.### ",
        b" ##..######..## ",
        b" ##..#....#..## ",
        b"    .######.    ",
        b"    ###..###    ",
        b"    ###  ###    ",
        b"    ###  ###    ",
        b"         ###    ",
    ]);
    /// Facing right.
    pub static PROFILE: [u8; 64] = picture([
        b"                ",
        b"     #####      ",
        b"    #######     ",
        b"    ####....    ",
        b"    ####..#.    ",
        b"     ######     ",
        b"  ##......      ",
        b"  ##.####.      ",
        b"  ##.####.##### ",
        b"  ##.########## ",
        b"     ......##   ",
        b"     #####      ",
        b"     #####      ",
        b"      ###       ",
        b"      ###       ",
        b"      #####     ",
    ]);
    pub static PROFILE_STRIDING: [u8; 64] = picture([
        b"                ",
        b"     #####      ",
        b"    #######     ",
        b"    ####....    ",
        b"    ####..#.    ",
        b"     ######     ",
        b"  ##......      ",
        b"  ##.####.      ",
        b"  ##.####.##### ",
        b"  ##.########## ",
        b"     ......##   ",
        b"     #####      ",
        b"    ###.###     ",
        b"   ###   ###    ",
        b"  ###    ###    ",
        b"  ####   #####  ",
    ]);
    pub static WRECK: [u8; 64] = picture([
        b"                ",
        b"                ",
        b"                ",
        b"                ",
        b"                ",
        b"                ",
        b"                ",
        b"                ",
        b"                ",
        b"      ######    ",
        b"     ########   ",
        b"     #..##..#   ",
        b"  #  #..##..#   ",
        b" ###.########.# ",
        b" ####.#.##.#.## ",
        b" ##.###......## ",
    ]);
    pub static BURST: [u8; 64] = picture([
        b"                ",
        b"       #        ",
        b"  #    ##    #  ",
        b"   ##  ##  ##   ",
        b"   ##########   ",
        b"    ########    ",
        b"    ###..###    ",
        b"  ####.##.##### ",
        b" #####.##.####  ",
        b"    ###..###    ",
        b"    ########    ",
        b"   ##########   ",
        b"   ##  ##  ##   ",
        b"  #    ##    #  ",
        b"        #       ",
        b"                ",
    ]);
    pub static MEDKIT: [u8; 64] = picture([
        b"                ",
        b"     ######     ",
        b"     #....#     ",
        b" ############## ",
        b" ############## ",
        b" #####....##### ",
        b" #####....##### ",
        b" ###........### ",
        b" ###........### ",
        b" ###........### ",
        b" #####....##### ",
        b" #####....##### ",
        b" ############## ",
        b" ############## ",
        b"                ",
        b"                ",
    ]);
    pub static BOLT: [u8; 64] = picture([
        b"                ",
        b"       ######   ",
        b"      ######    ",
        b"     ######     ",
        b"    ######      ",
        b"   ######       ",
        b"  ###########   ",
        b"  ##########    ",
        b"      #####     ",
        b"     #####      ",
        b"     ####       ",
        b"    ####        ",
        b"    ###         ",
        b"   ##           ",
        b"                ",
        b"                ",
    ]);
    /// The left half of the player's own gun.
    pub static GUN: [u8; 64] = picture([
        b"                ",
        b"               #",
        b"             ###",
        b"            #...",
        b"            #.##",
        b"           #..##",
        b"           #.###",
        b"         ###....",
        b"        #..#.###",
        b"        #.#..###",
        b"       #..#.####",
        b"     ###.#......",
        b"    ####.#.#####",
        b"   ####.#..#####",
        b"   ####.#.##....",
        b"  ####.#..##.###",
    ]);
}
