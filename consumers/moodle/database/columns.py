"""The columns that are read, and the grants for a role that can read nothing else."""

REQUIRED = {
    "assign": "id course duedate markingworkflow",
    "assign_overrides": "assignid groupid userid sortorder duedate",
    "assign_submission": "id assignment userid groupid status timemodified",
    "assign_user_flags": "assignment userid extensionduedate workflowstate",
    "context": "id contextlevel instanceid",
    "course": "id category shortname startdate enddate showgrades",
    "course_categories": "id name idnumber path",
    "course_modules": "id course module instance visible completionexpected availability",
    "enrol": "id courseid status timemodified",
    "grade_categories": (
        "id courseid parent fullname aggregation keephigh droplow aggregateonlygraded "
        "aggregateoutcomes hidden"
    ),
    "grade_grades": (
        "id itemid userid finalgrade rawgrademin rawgrademax hidden overridden excluded "
        "timemodified"
    ),
    "grade_items": (
        "id courseid categoryid itemname itemtype itemmodule iteminstance calculation gradetype "
        "grademax grademin outcomeid gradepass aggregationcoef aggregationcoef2 weightoverride "
        "hidden needsupdate timecreated"
    ),
    "groups": "id courseid name",
    "groups_members": "groupid userid",
    "modules": "id name",
    "role": "id archetype",
    "role_assignments": "roleid contextid userid",
    "user": "id idnumber firstname lastname email deleted suspended",
    "user_enrolments": "id enrolid userid status timestart timeend timecreated timemodified",
}
# A site may lack these tables. One that is there must be readable.
OPTIONAL = {
    "forum": "id course duedate",
    "grade_grades_history": (
        "id action source itemid userid finalgrade rawgrademax hidden overridden excluded "
        "timemodified"
    ),
    "grade_items_history": "id oldid courseid grademax timemodified",
    "groupings_groups": "groupingid groupid",
    "lesson": "id course deadline",
    "quiz": "id course timeclose",
    "quiz_attempts": "id quiz userid state preview timefinish",
    "quiz_overrides": "quiz groupid userid timeclose",
    "scorm": "id course timeclose",
    "workshop": "id course submissionend",
}
LOG = "logstore_standard_log"
REQUIRED[LOG] = (
    "id eventname crud edulevel anonymous origin courseid contextlevel contextinstanceid userid "
    "realuserid relateduserid objectid other timecreated"
)
# Moodle's `config` also holds passwords, so a restricted role reads these rows through a view.
CONFIG_VIEW = "trustcast_config"
CONFIG_NAMES = ("timezone", "gradebookroles", "grade_includescalesinaggregation")
