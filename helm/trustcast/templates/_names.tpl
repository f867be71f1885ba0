{{/* Short enough for a suffix of 11 characters to fit in 63 characters. */}}
{{- define "trustcast.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-trustcast") (contains "trustcast" .Release.Name) }}
{{- $name | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "trustcast.selector" -}}
app.kubernetes.io/name: trustcast
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "trustcast.labels" -}}
{{ include "trustcast.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes (list ROOT SUFFIX [LABELS]). */}}
{{- define "trustcast.metadata" -}}
{{- $root := first . -}}
name: {{ include "trustcast.name" $root }}{{ with index . 1 }}-{{ . }}{{ end }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "trustcast.labels" $root | nindent 2 }}
  {{- range slice . 2 }}{{ with . }}{{ toYaml . | nindent 2 }}{{ end }}{{ end }}
{{- end }}
