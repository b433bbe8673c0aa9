#!/usr/bin/env bash
# A real three-node SLURM on this machine, in a network namespace that has only loopback.
#
#   cluster.sh start FOLDER [--site] [KEY=VALUE...]
#   cluster.sh run FOLDER COMMAND...     run a command where sbatch and squeue reach it
#   cluster.sh stop FOLDER
#
# FOLDER holds its state and logs; keep the path short and plain. Each KEY=VALUE joins slurm.conf.
# --site adds accounting, which limits and QOS need, and a second cluster with no nodes. Commands go
# to that one, as if from its login node, if SLURM_CONF is FOLDER/front/slurm.conf.
#
# Needs root and Debian's slurmctld slurmd slurm-client munge iproute2, and for --site also slurmdbd
# mariadb-server-core mariadb-client-core.
set -euo pipefail

if (($# < 2)); then
    sed -n '2,13s/^# \?//p' "$0" >&2
    exit 2
fi
action=$1
folder=$(realpath -m "$2")
shift 2
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin

inside() { nsenter --net="/proc/$(<"$folder/munged.pid")/ns/net" "$@"; }
all_idle() { [[ $(inside sinfo -h -N -p debug -o %t | grep -cx idle) == 3 ]]; }
queue_empty() { [[ -z $(inside squeue -h) ]]; }
ended() { ! grep -qs '^State:\s[^Z]' "/proc/$1/status"; }
eventually() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.1
    done
    return 1
}

describe_site() {
    sed -i 's|accounting_storage/none|accounting_storage/slurmdbd|' "$SLURM_CONF"
    cat >>"$SLURM_CONF" <<END
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$folder/munge.sock
AccountingStorageEnforce=limits,qos
AccountingStorageTRES=gres/gpu
END
    mkdir -p "$folder"/{front/state,database}
    sed "s/^ClusterName=.*/ClusterName=front/; s/=16817/=16818/; s/17001-17003/17011-17013/
        /^StateSave\|^Slurmctld.*File/s|=$folder|&/front|" "$SLURM_CONF" >"$folder/front/slurm.conf"
    (umask 077 && cat >"$folder/slurmdbd.conf") <<END
AuthInfo=socket=$folder/munge.sock
DbdHost=localhost
DbdAddr=127.0.0.1
CommunicationParameters=NoInAddrAny
SlurmUser=$(id -un)
PidFile=$folder/slurmdbd.pid
LogFile=$folder/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
END
}

start_site() {
    local database=(--no-defaults --user="$(id -un)" --datadir="$folder/database" --debug-no-sync
        --innodb-flush-method=nosync --innodb-log-file-size=8M)
    mariadb-install-db "${database[@]}" --skip-name-resolve &>"$folder/mariadbd.log"
    mariadbd "${database[@]}" --skip-grant-tables --bind-address=127.0.0.1 \
        --socket="$folder/database/socket" --pid-file="$folder/mariadbd.pid" \
        &>>"$folder/mariadbd.log" &
    eventually test -S "$folder/database/socket"
    slurmdbd
    eventually sacctmgr list cluster &>/dev/null
    for name in test front; do sacctmgr --immediate add cluster $name >/dev/null; done
    SLURM_CONF=$folder/front/slurm.conf slurmctld -c
}

case $action in
start)
    if [[ -e $folder/munged.pid ]]; then
        echo "A cluster was started in $folder. Stop it first." >&2
        exit 1
    fi
    mkdir -p "$folder"/state "$folder"/spool/n{1,2,3}
    chmod 755 "$folder" # munged insists
    sed "s|@FOLDER@|$folder|g; s|@HOST@|$(hostname -s)|g; s|@USER@|$(id -un)|g" \
        "$(dirname "$0")/slurm.conf.in" >"$SLURM_CONF"
    if [[ ${1-} == --site ]]; then
        shift
        describe_site
    fi
    printf '%s\n' "$@" >>"$SLURM_CONF"
    # Two harmless devices stand in for each node's GPUs, so that jobs can ask for them.
    echo "Name=gpu Type=fake File=/dev/null,/dev/zero" >"$folder/gres.conf"
    mungekey --create --force --keyfile "$folder/munge.key"
    unshare --net "$0" daemons "$folder"
    if ! eventually all_idle; then
        echo "The nodes did not come up. See $folder/*.log" >&2
        exit 1
    fi
    ;;
daemons)
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # getaddrinfo fails where 127.0.0.1 is the only address
    munged --socket="$folder/munge.sock" --key-file="$folder/munge.key" \
        --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" \
        --seed-file="$folder/munge.seed"
    if [[ -d $folder/front ]]; then start_site; fi
    slurmctld -c
    for node in n1 n2 n3; do slurmd -N $node; done
    ;;
run)
    exec nsenter --net="/proc/$(<"$folder/munged.pid")/ns/net" "$@"
    ;;
stop)
    if [[ -s $folder/slurmctld.pid ]]; then
        # A driver job queues its successor, so one round of scancel may not be enough.
        cancel_all() { inside scancel --user="$(id -un)" && queue_empty; }
        eventually cancel_all || echo "Some jobs did not end." >&2
    fi
    for file in "$folder"/{slurmd-n{1,2,3},slurmctld,front/slurmctld,slurmdbd,mariadbd,munged}.pid; do
        [[ -s $file ]] || continue
        daemon=$(<"$file")
        if kill "$daemon"; then eventually ended "$daemon"; fi
        rm -f "$file"
    done
    ;;
*)
    echo "Unknown action '$action'. Use start, run or stop." >&2
    exit 2
    ;;
esac
