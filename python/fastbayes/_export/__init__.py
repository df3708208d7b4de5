"""The parts of fastbayes.export."""
