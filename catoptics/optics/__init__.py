"""Mixed optics, their normal forms, and the functor K."""
