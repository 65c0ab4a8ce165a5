"""From an arrow to its picture: outline, lanes, columns, placement, shapes, and then a format."""
