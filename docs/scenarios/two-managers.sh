#!/bin/sh
# Runs a master on this node, and a standby on H3.
config=$(dirname "$0")/two-managers.conf
opensm --config "$config" --priority 10 -f master.log &
exec smad exec --node H3 -- opensm --config "$config" --priority 1 -f standby.log
