"""Words that often appear near the word "password", or are used as a default password."""

COMMON_WORDS = frozenset(
    b"""
    a abc123 abcdef about access account address admin administrator after again also an and any
    anything application are argument arguments as at auth authenticate authentication backend based
    be because before below but by can cannot change changed changeit changeme changes check checks
    client code column command config configuration confirm confirmation container correct created
    credentials data database default demo description developer development directly docker does
    dummy elastic email empty enabled encryption entry environment error errors example exists
    expired expiry failed fake field fields file first flag flags flow foobar for form format from
    frontend generation generator given grafana guest has hash hashed hashes hashing here host
    identity if in incomplete incorrect input instead integration internal into invalid is it
    keycloak label length like link local localhost login management manager managers mariadb match
    message minio minioadmin mismatch missing mongo mongodb more must mysql name needed never new
    not nothing notice of on only option options or oracle output parameter pass passed password
    passwords placeholder plain policy port postgres postgresql private production project prompt
    protected protection provided public rabbitmq recovery redis request required requirements reset
    role root rotation rules salt sample secret secrets secure security server service session set
    setting settings should something staging status storage stored strength string success support
    switch system test testing tests text that the then this through to token ubuntu unicode unknown
    update updated use used user username users using vagrant valid validation value values variable
    verification via warning was whatever when which will with without wordpress works wrong 000000
    111111 123456 1234567 12345678 123456789 1234567890
    """.split()
)
