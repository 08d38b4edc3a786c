# Set the entrypoint and the image. Needs KubeRay 1.6 or later.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: islands
spec:
  entrypoint: >-
    islands fit /data/train.csv --inputs u --outputs y --islands 64
    --out /data/runs/first --address auto --patience 600
  backoffLimit: 3 # each retry gets a new cluster, and continues from the checkpoint
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token # KubeRay makes a random token, keeps it in a Secret, and gives it to the pods
    headGroupSpec:
      serviceType: ClusterIP # jobs arrive through the dashboard's port, which must stay inside the cluster
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: &user {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
          containers:
            - name: head
              image: &image registry.example.com/islands:1
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: islands}
    workerGroupSpecs:
      - groupName: workers
        replicas: 8
        minReplicas: 8
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            automountServiceAccountToken: false
            securityContext: *user
            containers:
              - name: worker
                image: *image
                resources:
                  requests: {cpu: "8", memory: 8Gi}
                  limits: {cpu: "8", memory: 8Gi}
