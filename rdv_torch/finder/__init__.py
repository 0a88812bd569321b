"""Teaching the network that finds signatures. See docs/finder.md."""
