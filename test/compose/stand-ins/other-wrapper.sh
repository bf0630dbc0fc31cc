#!/bin/sh
echo other-wrapper
exec bash -c "$SSH_ORIGINAL_COMMAND"
