#!/usr/bin/env bash
# topology.sh GPUS GPUS: prints the hwloc XML of a machine with that many GPUs on each of two sockets.
# Socket 0 has the even CPUs of 16 and socket 1 the odd ones, so that CPUs 0 and 1 reach both.
set -eu

# open TYPE INDEX CPUS NODES
open() {
    printf '<object type="%s" os_index="%d" cpuset="0x%08x" complete_cpuset="0x%08x"' "$1" "$2" "$3" "$3"
    printf ' nodeset="0x%08x" complete_nodeset="0x%08x">\n' "$4" "$4"
}

# device BUS CLASS VENDOR [UUID]
device() {
    printf '<object type="PCIDev" pci_busid="0000:%02x:00.0" pci_type="%s [%s:0001] [0000:0000] 00">\n' "${@:1:3}"
    (($# < 4)) ||
        echo "<object type=\"OSDev\" name=\"nvml$1\" osdev_type=\"1\"><info name=\"NVIDIAUUID\" value=\"$4\"/></object>"
    echo '</object>'
}

echo '<?xml version="1.0" encoding="UTF-8"?>'
echo '<!DOCTYPE topology SYSTEM "hwloc2.dtd">'
echo '<topology version="2.0">'
open Machine 0 0xffff 3 | sed 's/>$/ allowed_cpuset="0x0000ffff" allowed_nodeset="0x00000003">/'
gpu=0
for socket in 0 1; do
    open Package $socket $((0x5555 << socket)) $((1 << socket))
    open NUMANode $socket $((0x5555 << socket)) $((1 << socket))
    echo '</object>'
    for ((cpu = socket; cpu < 16; cpu += 2)); do
        open Core $cpu $((1 << cpu)) $((1 << socket))
        open PU $cpu $((1 << cpu)) $((1 << socket))
        echo '</object></object>'
    done
    bus=$((socket * 128))
    printf '<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[%02x-%02x]">\n' $bus $((bus + 127))
    # Neither the console's graphics nor an NVSwitch is a GPU.
    device $((bus + 1)) 0300 1a03
    device $((bus + 2)) 0680 10de
    for ((i = 0; i < $1; i++, gpu++)); do
        device $((bus + 16 + i)) 0302 10de "GPU-${gpu}abcdef0-0000-0000-0000-000000000000"
    done
    echo '</object></object>'
    shift
done
echo '</object></topology>'
