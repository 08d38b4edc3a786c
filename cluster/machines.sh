#!/usr/bin/env bash
# Runs islands on Linux machines of your own. It ends only the processes that it started.
set -euo pipefail

usage() {
    cat >&2 <<'END'
usage: machines.sh token                          make the token, unless there is one
       machines.sh worker HEAD_IP:PORT            wait for the head, and work for it
       machines.sh head HEAD_IP:PORT ARGUMENT...  start the head, run `islands ARGUMENT...`, end the head

The token's file is RAY_AUTH_TOKEN_PATH, or ~/.ray/auth_token. CPUS limits the workers on this machine.
END
    exit 2
}

fail() {
    echo "error: $1" >&2
    exit "${2:-2}"
}

export RAY_AUTH_MODE=token
export RAY_AUTH_TOKEN_PATH=${RAY_AUTH_TOKEN_PATH:-$HOME/.ray/auth_token}
unset RAY_AUTH_TOKEN RAY_ADDRESS # Ray would prefer these
# With statistics off, Ray would still report that they are off.
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:

make_token() {
    umask 077
    mkdir -p "$(dirname "$RAY_AUTH_TOKEN_PATH")"
    if [[ ! -e $RAY_AUTH_TOKEN_PATH ]]; then
        od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n' >"$RAY_AUTH_TOKEN_PATH"
    fi
    echo "The token is in $RAY_AUTH_TOKEN_PATH"
}

prepare_node() {
    [[ $1 =~ ^([0-9.]+):([0-9]+)$ ]] || fail "give the head's IPv4 address and a port, such as 10.0.0.5:6379"
    ip=${BASH_REMATCH[1]} port=${BASH_REMATCH[2]}
    [[ -s $RAY_AUTH_TOKEN_PATH ]] || fail "$RAY_AUTH_TOKEN_PATH holds no token; make one with '$0 token', or copy the head's"
    [[ $(stat -L -c %a "$RAY_AUTH_TOKEN_PATH") == ?00 ]] || fail "others have access to $RAY_AUTH_TOKEN_PATH; chmod it to 600"
    hash ray islands 2>/dev/null || fail "ray and islands must be on PATH; activate their environment"
    # Ray opens its folder to everyone, hence the private parent. Its sockets need a short path.
    folder=$(mktemp -d /tmp/islands.XXXXXX)
    options=(--block --disable-usage-stats "--temp-dir=$folder/ray" ${CPUS:+"--num-cpus=$CPUS"})
    echo "Ray's logs on $HOSTNAME are in $folder" >&2
}

run_worker() {
    echo "Waiting for the head at $ip:$port" >&2
    until (: <>"/dev/tcp/$ip/$port") 2>/dev/null; do sleep 1; done
    # A worker holds nothing to save. Told to stop, Ray would wait 30 seconds for a head that may be gone.
    export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0
    exec ray start "--address=$ip:$port" "${options[@]}"
}

end_head() {
    trap '' INT TERM HUP
    kill "$head" 2>/dev/null || true
    wait "$head" || true
}

run_head() {
    # The head outlives a closed terminal, since islands must end first.
    nohup ray start --head "--node-ip-address=$ip" "--port=$port" --include-dashboard=false "${options[@]}" \
        >"$folder/start.log" 2>&1 &
    head=$!
    trap end_head EXIT
    trap 'exit 143' INT TERM HUP
    until [[ -s $folder/ray/ray_current_cluster ]]; do
        if ! kill -0 "$head" 2>/dev/null; then
            cat "$folder/start.log" >&2
            fail "Ray's head did not start" 1
        fi
        sleep 0.2
    done

    # In the background, because bash runs no trap while it waits for a foreground command.
    islands "$@" --address "$(<"$folder/ray/ray_current_cluster")" &
    driver=$!
    trap 'kill "$driver" 2>/dev/null || true' INT TERM HUP
    while kill -0 "$driver" 2>/dev/null; do wait "$driver" || true; done
    wait "$driver"
}

if [[ $# == 1 && $1 == token ]]; then
    make_token
elif [[ $# == 2 && $1 == worker ]]; then
    prepare_node "$2"
    run_worker
elif [[ $# -gt 2 && $1 == head ]]; then
    prepare_node "$2"
    run_head "${@:3}"
else
    usage
fi
