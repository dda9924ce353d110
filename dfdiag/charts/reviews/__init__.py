"""The figures of a systematic review."""
