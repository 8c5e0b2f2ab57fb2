"""The suite that needs a real GPU; scripts/test-gpu runs it."""
