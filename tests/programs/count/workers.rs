//! Threads that send their results down a channel, and a panic that is caught.
use std::sync::mpsc;
use std::{panic, thread};

#[no_mangle]
#[inline(never)]
fn checked_square(value: u64) -> u64 {
    assert!(value != 500, "an unlucky number");
    value * value
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    for _ in 0..4 {
        let sender = sender.clone();
        thread::spawn(move || {
            for value in 0..1000 {
                sender.send(panic::catch_unwind(|| checked_square(value)).unwrap_or(1)).unwrap();
            }
        });
    }
    drop(sender);
    println!("sum {}", receiver.iter().sum::<u64>());
    println!("calls checked_square 4000");
}
