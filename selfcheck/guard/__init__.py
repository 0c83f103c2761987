"""Generate, check, rewrite, check again; or fall back."""
