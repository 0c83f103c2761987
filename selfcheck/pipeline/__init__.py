"""Case -> draw -> claims -> evidence -> scorers -> fuse -> decide -> Result."""
