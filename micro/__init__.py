"""From a Model to a Program, and the engines that run one."""
