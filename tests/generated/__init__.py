"""Small, awkward projects that Hypothesis builds, and the comparison of their audits with plain pytest."""
