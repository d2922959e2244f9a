"""What a restart would take outside the mount: finding it, keeping it, and putting it back."""
