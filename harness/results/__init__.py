"""What an audit found, as data: records, acceptance, the gate and advice. Reports render it and decide nothing."""
