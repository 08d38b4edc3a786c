# A pod for `kubectl cp`. Delete it before a job starts: only one node at a time can mount the volume.
apiVersion: v1
kind: Pod
metadata:
  name: islands-files
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
  containers:
    - name: files
      image: python:3.12-slim-bookworm
      command: [sleep, infinity]
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: islands}
