"""How the kernel stores values with no declared type: nodes' attributes and the blackboard."""

from bt_exec.model.packing import pack as pack
from bt_exec.model.packing import unpack as unpack
