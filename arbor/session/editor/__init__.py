"""The live editor: one front end, its Python side, and the hosts that join them."""
