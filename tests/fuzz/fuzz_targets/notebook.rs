//! Whatever a notebook holds, it becomes a Python file, or its student gets a reason why not.

#![no_main]

mod intake;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"{") {
        intake::hand_in("lab.ipynb", bytes);
        return;
    }
    // Nearly every change to a notebook breaks its JSON, so any other input is the source of cells, between form feeds.
    let text = String::from_utf8_lossy(bytes);
    let cells: Vec<_> =
        text.split('\x0c').map(|source| serde_json::json!({"cell_type": "code", "source": source})).collect();
    intake::hand_in("lab.ipynb", serde_json::json!({"nbformat": 4, "cells": cells}).to_string().as_bytes());
});
