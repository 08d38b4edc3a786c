"""`ray start` for a test network with no way out. Usage: ray_start.py NODE_ADDRESS FLAGS...

Stock Ray asks a public name server's route for its own address, and cloud metadata addresses about the machine.
"""

import sys

import ray._private.node
import ray._private.ray_constants
import ray._private.services
from ray.scripts import scripts

if __name__ == "__main__":
    address, *flags = sys.argv[1:]
    ray._private.node.Node.start_api_server = lambda self, **_: None
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = True
    ray._private.services.node_ip_address_from_perspective = lambda *_: address
    common = ["--block", "--num-gpus=0", '--resources={"TPU": 0}', "--object-store-memory=100000000"]
    sys.argv[1:] = ["start", f"--node-ip-address={address}", "--disable-usage-stats", *common, *flags]
    scripts.main()
