# An autoscaling Ray cluster on AWS. From the project's folder: ray up cluster.yaml
# Change the three values marked CHANGE first. docs/cluster.md explains the rest.
cluster_name: beamfactory
auth_mode: token
max_workers: 24
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head

# beamfactory plans its training from each type's `resources` and `max_workers`.
available_node_types:
  head:
    # No work runs here: the head holds the driver and the trainers' controllers.
    resources: {CPU: 0}
    max_workers: 0
    node_config:
      InstanceType: m7i.2xlarge
      # CHANGE: an Ubuntu image of your region with NVIDIA's driver.
      ImageId: &image ami-00000000000000000
      # CHANGE: a profile that may use your bucket and launch the workers.
      IamInstanceProfile: {Name: beamfactory-head}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3}}
  simulation:
    resources: {CPU: 32}
    min_workers: 0
    max_workers: 20
    node_config:
      InstanceType: c7a.8xlarge
      ImageId: *image
      # CHANGE: a profile that may use your bucket.
      IamInstanceProfile: &worker_profile {Name: beamfactory-worker}
      BlockDeviceMappings: *disk
      # A lost node costs only the shards in flight.
      InstanceMarketOptions: {MarketType: spot}
  training:
    resources: {CPU: 8, GPU: 1}
    min_workers: 0
    max_workers: 4
    node_config:
      InstanceType: g6.2xlarge
      ImageId: *image
      IamInstanceProfile: *worker_profile
      BlockDeviceMappings: *disk

file_mounts:
  ~/beamzoo: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:
  - test -x ~/venv/bin/pip || (sudo apt-get update && sudo apt-get install --yes python3-venv && python3 -m venv ~/venv)
  # First in the file, because Ubuntu's .bashrc returns early in a shell that is not interactive.
  - grep -q venv/bin ~/.bashrc || sed -i '1i export PATH="$HOME/venv/bin:$PATH"' ~/.bashrc
  - cd ~/beamzoo && ~/venv/bin/pip install --quiet --constraint constraints.txt '.[factory]' boto3
head_setup_commands: []
worker_setup_commands: []

# The dashboard, and so the Jobs API, stays on the head's loopback: `ray dashboard cluster.yaml` forwards it.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --object-manager-port=8076 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
