"""What `report` and `explain` share: a page, and the folder that it goes in."""
