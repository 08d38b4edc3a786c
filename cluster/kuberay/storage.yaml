# The data and the runs. It is apart from the job, so that it outlasts it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: islands
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
