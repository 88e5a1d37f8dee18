//! Any text ends in rules, or in diagnostics that can be shown.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = kmolt::Rules::compile(text, "") {
        assert!(!error.to_string().is_empty());
    }
});
