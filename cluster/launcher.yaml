# Ray's cluster launcher on AWS: a head that only runs the command, and up to 8 spot workers.
# Set the region and ImageId, and run `ray up` from the clone's top folder.
cluster_name: islands
auth_mode: token # `ray up` makes ~/.ray/auth_token if there is none, and copies it to the nodes over SSH
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: true # `ray down` stops the head and keeps its disk, which holds the runs

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: c6i.xlarge
      ImageId: &image ami-REPLACE # Ubuntu 24.04 for x86-64, in your region
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 50, Encrypted: true}
  worker:
    min_workers: 0
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: c6i.2xlarge # the head's kind of processor, so that a run repeats exactly
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/bundle: dist/cluster

setup_commands:
  # A machine that has just booted may still be running apt itself.
  - cloud-init status --wait || true
  - sudo apt-get update && sudo apt-get -o DPkg::Lock::Timeout=300 install --yes python3-venv
  - python3 -m venv ~/venv
  - grep -q venv/bin/activate ~/.bashrc || echo 'source ~/venv/bin/activate' >> ~/.bashrc
  - ~/venv/bin/pip install --requirement ~/bundle/requirements.txt
  # A new wheel may have the old one's version number.
  - ~/venv/bin/pip install --force-reinstall --no-deps ~/bundle/*.whl
head_setup_commands:
  - ~/venv/bin/pip install boto3

# `ray stop` ends every Ray process of a machine. These machines run no others.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAY_USAGE_STATS_REPORT_URL=disabled:
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --include-dashboard=false --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
