"""SIMD primitives, and arrays laid out for them."""
