"""Each command's flags and help.

A command imports what does its work only once it runs, so that `errata --help` starts quickly. Many
declare --namespace, --context, --kubeconfig, --url and --key without using them: `connect.choice`
reads those from the context.
"""
