#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| kmolt::fuzzing::expressions(text));
