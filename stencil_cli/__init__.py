"""The `stencil` command."""
