//! Three threads wait for a lock that a fourth holds while it computes.
use std::ptr::write_volatile;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

static BOOK: Mutex<u64> = Mutex::new(0);

#[inline(never)]
fn write_snapshot() {
    let mut book = BOOK.lock().unwrap();
    for turn in 0..3_000_000 {
        let next = book.wrapping_mul(31).wrapping_add(turn);
        // Debian 12's Rust has no black_box.
        unsafe { write_volatile(&mut *book, next) };
    }
}

#[inline(never)]
fn match_order() {
    *BOOK.lock().unwrap() ^= 1;
}

fn main() {
    let start = Instant::now();
    thread::scope(|scope| {
        for index in 0..4 {
            scope.spawn(move || {
                while start.elapsed() < Duration::from_millis(1500) {
                    if index == 0 {
                        write_snapshot()
                    } else {
                        match_order()
                    }
                    thread::sleep(Duration::from_micros(200));
                }
            });
        }
    });
}
