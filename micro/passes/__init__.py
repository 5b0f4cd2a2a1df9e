"""Functions from graph to graph, in the order they run. Each leaves every result bit-identical."""

from .copies import alias_parts, alias_reshapes
from .dead_steps import remove_dead_steps

PASSES = (remove_dead_steps, alias_reshapes, alias_parts)
