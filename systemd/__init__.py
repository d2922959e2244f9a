"""Templates of the systemd units. `relight systemd install` fills them in."""
