//! The deepest that an AVR program's stack can get, from its disassembly.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};

const RETURN_ADDRESS: u32 = 2;

#[derive(Default)]
struct Function<'a> {
    name: &'a str,
    /// All that it pushes or reserves, on any path.
    frame: u32,
    /// The addresses that it calls or jumps to.
    targets: BTreeSet<u32>,
    calls_itself: bool,
    calls_a_pointer: bool,
}

type Functions<'a> = BTreeMap<u32, Function<'a>>;

/// The deepest chain of calls from `main`, with the deepest interrupt on top. `listing` is from
/// `avr-objdump -d`. Interrupts must not nest.
pub fn bound(listing: &str) -> Result<u32> {
    let functions = parse(listing);
    let deepest = |is_root: fn(&str) -> bool| -> Result<u32> {
        let roots = functions
            .iter()
            .filter(|(_, function)| is_root(function.name));
        roots
            .map(|(&start, _)| depth(&functions, start, 0))
            .try_fold(0, |a, b| Ok(a.max(b?)))
    };
    let main = deepest(|name| name == "main")?;
    ensure!(main > 0, "the program has no main function");
    Ok(main + deepest(|name| name.starts_with("__vector_"))?)
}

fn depth(functions: &Functions, start: u32, nesting: usize) -> Result<u32> {
    let function = &functions[&start];
    if function.calls_a_pointer || function.calls_itself || nesting > functions.len() {
        bail!(
            "the stack has no bound: {} recurses or calls through a pointer",
            function.name
        );
    }
    let mut deepest = 0;
    for &target in &function.targets {
        let (&callee, _) = functions
            .range(..=target)
            .next_back()
            .context("a call to nowhere")?;
        if callee != start {
            deepest = deepest.max(depth(functions, callee, nesting + 1)?);
        }
    }
    Ok(RETURN_ADDRESS + function.frame + deepest)
}

fn hex(text: &str) -> Option<u32> {
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

fn parse(listing: &str) -> Functions<'_> {
    let mut functions = Functions::new();
    // What has been taken from Y since it was read from the stack pointer, until it is written back.
    let mut reserving = None;
    for line in listing.lines() {
        if let Some((start, name)) = line
            .strip_suffix(">:")
            .and_then(|line| line.split_once(" <"))
        {
            functions.extend(hex(start).map(|start| {
                (
                    start,
                    Function {
                        name,
                        ..Function::default()
                    },
                )
            }));
            continue;
        }
        let Some((&start, function)) = functions.iter_mut().next_back() else {
            continue;
        };
        let mut fields = line.split('\t').skip(2).map(str::trim);
        let (mnemonic, operands) = (fields.next().unwrap_or(""), fields.next().unwrap_or(""));
        let target = line
            .split_once("; 0x")
            .and_then(|(_, rest)| hex(rest.split(' ').next()?));
        let (first, second) = operands.split_once(", ").unwrap_or((operands, ""));
        match (mnemonic, first, reserving.as_mut()) {
            ("push", ..) => function.frame += 1,
            ("in", "r28", _) if second == "0x3d" => reserving = Some(0),
            ("sbiw" | "subi", "r28", Some(bytes)) => *bytes += hex(second).unwrap_or(0),
            ("sbci", "r29", Some(bytes)) => *bytes += hex(second).unwrap_or(0) << 8,
            ("out", "0x3d", _) => function.frame += reserving.take().unwrap_or(0),
            ("icall", ..) => function.calls_a_pointer = true,
            ("call" | "rcall" | "jmp" | "rjmp", ..) => {
                function.calls_itself |= mnemonic.ends_with("call") && target == Some(start);
                function.targets.extend(target);
            }
            _ => {}
        }
    }
    functions
}

#[cfg(test)]
mod tests {
    use super::bound;

    const LISTING: &str = "
00000010 <leaf>:
  10:\t00 00\tpush\tr16
00000020 <__vector_36>:
  20:\t00 00\tpush\tr0
  22:\t00 00\trcall\t.-20\t; 0x10 <leaf>
00000030 <main>:
  30:\t00 00\tin\tr28, 0x3d\t; 61
  32:\t00 00\tsubi\tr28, 0x04\t; 4
  34:\t00 00\tsbci\tr29, 0x01\t; 1
  36:\t00 00\tout\t0x3d, r28\t; 61
  38:\t00 00\tcall\t0x10\t; 0x10 <leaf>
  3c:\t00 00\trjmp\t.-6\t; 0x38 <main+0x8>
";

    #[test]
    fn an_interrupt_is_stacked_on_the_deepest_call() {
        assert_eq!(bound(LISTING).unwrap(), (2 + 260 + 2 + 1) + (2 + 1 + 2 + 1));
    }

    #[test]
    fn recursion_and_calls_through_pointers_have_no_bound() {
        for call in [
            "icall",
            "call\t0x30\t; 0x30 <main>",
            "call\t0x10\t; 0x10 <leaf>",
        ] {
            let error = bound(&LISTING.replace("push\tr16", call)).unwrap_err();
            assert!(error.to_string().contains("no bound"), "{error}");
        }
    }
}
