#!/usr/bin/env bash
# Runs `islands ARGUMENT...` on a Ray cluster of the job's nodes, and requeues the job if its time runs out.
#   sbatch cluster/slurm.sbatch ARGUMENT...
# RECIPES names the folder of machines.sh, if that is not ./cluster.

#SBATCH --job-name=islands
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

most_restarts=20
machines=${RECIPES:-cluster}/machines.sh
if [[ $# == 0 || ! -x $machines ]]; then
    echo "error: give the arguments of islands, and submit from the clone or set RECIPES to its cluster folder" >&2
    exit 2
fi

host=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
# Debian and Ubuntu give a host's own name a loopback address, at which no other node could reach it.
address_of() { "$@" getent ahostsv4 "$host" | awk -v alone="$((others == 0))" 'alone || $1 !~ /^127\./ { print $1; exit }'; }
others=$((SLURM_JOB_NUM_NODES - 1))
ip=$(address_of env || true)
if [[ -z $ip ]] && ((others > 0)); then
    ip=$(address_of srun --nodes=1 --ntasks=1 --exclude="$SLURMD_NODENAME" || true)
fi
if [[ -z $ip ]]; then
    echo "error: the node $SLURMD_NODENAME has no IPv4 address that others can reach under the name '$host'" >&2
    exit 1
fi

# Each start has a token of its own, which the other nodes read from the shared home folder.
private=$(mktemp -d "$HOME/.islands-job.XXXXXX")
trap 'rm -rf "$private"' EXIT
export RAY_AUTH_TOKEN_PATH=$private/auth_token
"$machines" token

if ((others > 0)); then
    # A worker that fails must not take the rest with it.
    srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" --export=ALL --cpu-bind=none \
        --kill-on-bad-exit=0 --wait=0 "$machines" worker "$ip:6379" &
    workers=$!
fi

"$machines" head "$ip:6379" "$@" &
head=$!
out_of_time=false
trap 'kill "$head" 2>/dev/null || true' TERM
trap 'out_of_time=true; kill "$head" 2>/dev/null || true' USR1
while kill -0 "$head" 2>/dev/null; do wait "$head" || true; done
status=0
wait "$head" || status=$?

if ((others > 0)); then
    kill "$workers" 2>/dev/null || true
    wait "$workers" || true
fi
if $out_of_time && ((status == 143)); then
    if ((${SLURM_RESTART_COUNT:-0} < most_restarts)); then
        scontrol requeue "$SLURM_JOB_ID"
    else
        echo "The job has restarted $most_restarts times; submit it again to continue" >&2
    fi
fi
exit "$status"
