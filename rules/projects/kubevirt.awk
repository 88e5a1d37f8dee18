# Prints CRD YAML for the Go maps in which KubeVirt and CDI keep their schemas. CDI's entries are whole CRDs.
# KubeVirt's are bare schemas, so the rest is listed here, from crds.go beside them.

function known(group, versions, kinds,    names, i, key) {
  for (i = split(kinds, names, " "); i > 0; i--) {
    key = tolower(names[i])
    kindOf[key] = names[i]
    groupOf[key] = group
    versionsOf[key] = versions
  }
}

function printCrd(key,    plural, versions, count, i, j) {
  plural = key "s"
  sub(/ys$/, "ies", plural)
  print "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition"
  print "metadata:\n  name: " plural "." groupOf[key]
  print "spec:\n  group: " groupOf[key]
  print "  names:\n    kind: " kindOf[key] "\n    plural: " plural
  print "  scope: " (key ~ /^(virtualmachinecluster|migrationpolicy|plugin)/ ? "Cluster" : "Namespaced")
  print "  versions:"
  count = split(versionsOf[key], versions, " ")
  for (i = 1; i <= count; i++) {
    print "  - name: " versions[i] "\n    served: true\n    storage: " (i == 1 ? "true" : "false") "\n    schema:"
    for (j = 1; j <= size; j++) print "      " lines[j]
  }
}

BEGIN {
  vm = "VirtualMachine"
  vmi = vm "Instance"
  known("kubevirt.io", "v1 v1alpha3", "KubeVirt " vm " " vmi " " vmi "Migration " vmi "Preset " vmi "ReplicaSet")
  known("backup.kubevirt.io", "v1alpha1", vm "Backup " vm "BackupTracker")
  known("clone.kubevirt.io", "v1beta1 v1alpha1", vm "Clone")
  known("export.kubevirt.io", "v1 v1beta1", vm "Export")
  known("instancetype.kubevirt.io", "v1beta1", vm "Instancetype " vm "ClusterInstancetype")
  known("instancetype.kubevirt.io", "v1beta1", vm "Preference " vm "ClusterPreference")
  known("migrations.kubevirt.io", "v1alpha1", "MigrationPolicy")
  known("plugin.kubevirt.io", "v1alpha1", "Plugin")
  known("pool.kubevirt.io", "v1beta1 v1alpha1", vm "Pool")
  known("snapshot.kubevirt.io", "v1beta1 v1alpha1", vm "Snapshot " vm "SnapshotContent " vm "Restore")
}

/^\t"[a-z]+": `/ {
  split($0, quoted, "\"")
  entry = quoted[2]
  size = 0
  sub(/^[^`]*`/, "")
}

/^`,$/ {
  if (lines[1] ~ /^apiVersion:/) {
    print "---"
    for (n = 1; n <= size; n++) print lines[n]
  } else if (entry in kindOf) {
    printCrd(entry)
  } else if (entry != "datavolumetemplatespec") {
    print "kubevirt.awk: add the kind of " entry " to this program" > "/dev/stderr"
    exit 1
  }
  entry = ""
}

entry != "" {
  gsub(/` \+ "`" \+ `/, "`")
  lines[++size] = $0
}
