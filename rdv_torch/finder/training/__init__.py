"""Teaching the finder. Nothing that finds or verifies imports this package."""
