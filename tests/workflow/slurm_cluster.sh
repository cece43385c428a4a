#!/usr/bin/env bash
# A one-node Slurm in the folder $1, with further arguments as lines of its config.
# Run it as root in private namespaces, where it has only loopback.
set -euo pipefail
cd "$1"
hostname node
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Without a second address, name look-up fails.

mkdir -p etc state spool
printf '127.0.0.1 localhost node\n' >hosts
cat >etc/slurm.conf <<END
ClusterName=test
SlurmctldHost=node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MpiDefault=none
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
NodeName=node NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=node Default=YES State=UP
END
printf '%s\n' "${@:2}" >>etc/slurm.conf
# The job-step plugin drops SLURM_CONF, so the config must be at its default place.
mount --bind etc /etc/slurm
mount --bind hosts /etc/hosts
mount -t tmpfs none /run
mkdir /run/munge
mungekey --keyfile=/run/munge/key
munged --force --key-file=/run/munge/key --log-file=/run/munge/log --seed-file=/run/munge/seed
slurmctld
slurmd
for _ in $(seq 60); do
    if [[ $(sinfo --noheader --format=%t) == idle ]]; then
        touch ready
        sleep infinity
    fi
    sleep 1
done
cat slurmctld.log slurmd.log
exit 1
