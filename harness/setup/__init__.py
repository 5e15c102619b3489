"""`harness init`: a project's settings and its workflow, made from what its folder holds."""
