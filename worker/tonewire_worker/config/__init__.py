"""Settings and secrets. Each setting is a flag, a `TONEWIRE_*` variable and a TOML key."""
