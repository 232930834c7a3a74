#!/bin/sh
# Creates the namespace TEMPORAL_NAMESPACE. Safe to repeat.
set -eu

exists() {
    temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" > /dev/null 2>&1
}

for _ in $(seq 60); do  # The server opens its port some seconds before it answers.
    exists && exit 0
    # Reports are in Longdive's store, so the histories of ended runs serve for debugging alone.
    temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 168h || sleep 2
done
exit 1
