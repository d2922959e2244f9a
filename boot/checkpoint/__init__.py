"""The automatic handover: what each conversation did, kept on the mount as it happens."""
