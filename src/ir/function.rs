//! The operators and functions of expressions, with their signatures.

use crate::schema::KubernetesVersion;
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Operator,
    Global,
    Method,
    Either,
}

macro_rules! functions {
    ($($variant:ident $name:literal $style:ident $signatures:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function { $($variant),* }

        impl Function {
            pub const ALL: &[Function] = &[$(Function::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Function::$variant => $name),* }
            }

            pub fn style(self) -> Style {
                match self { $(Function::$variant => Style::$style),* }
            }

            pub fn signature_text(self) -> &'static str {
                match self { $(Function::$variant => $signatures),* }
            }
        }
    };
}

// `[T]` is a list and `?T` an optional. `T` and `U` are any one type, and `O` any one that has an order.
functions! {
    Not "!" Operator "bool -> bool",
    Negate "-" Operator "int -> int | double -> double | duration -> duration",
    Add "+" Operator "int, int -> int | double, double -> double | string, string -> string | [T], [T] -> [T] | duration, duration -> duration | timestamp, duration -> timestamp | duration, timestamp -> timestamp",
    Subtract "-" Operator "int, int -> int | double, double -> double | duration, duration -> duration | timestamp, duration -> timestamp | timestamp, timestamp -> duration",
    Multiply "*" Operator "int, int -> int | double, double -> double",
    Divide "/" Operator "int, int -> int | double, double -> double",
    Remainder "%" Operator "int, int -> int",
    Equal "==" Operator "T, T -> bool",
    NotEqual "!=" Operator "T, T -> bool",
    Less "<" Operator "O, O -> bool",
    LessOrEqual "<=" Operator "O, O -> bool",
    Greater ">" Operator "O, O -> bool",
    GreaterOrEqual ">=" Operator "O, O -> bool",
    In "in" Operator "T, [T] -> bool | string, map -> bool",
    Size "size" Either "string -> int | [T] -> int | map -> int",
    Int "int" Global "int -> int | double -> int | string -> int | timestamp -> int | duration -> int",
    Double "double" Global "number -> double | string -> double",
    String "string" Global "O -> string | quantity -> string | ip -> string | cidr -> string",
    Bool "bool" Global "bool -> bool | string -> bool",
    Dyn "dyn" Global "T -> any",
    Type "type" Global "T -> type",
    Duration "duration" Global "string -> duration | duration -> duration",
    Timestamp "timestamp" Global "string -> timestamp | int -> timestamp | timestamp -> timestamp",
    Contains "contains" Method "string, string -> bool",
    StartsWith "startsWith" Method "string, string -> bool",
    EndsWith "endsWith" Method "string, string -> bool",
    Matches "matches" Either "string, string -> bool",
    Find "find" Method "string, string -> string",
    FindAll "findAll" Method "string, string -> [string] | string, string, int -> [string]",
    CharAt "charAt" Method "string, int -> string",
    IndexOf "indexOf" Method "string, string -> int | string, string, int -> int | [T], T -> int",
    LastIndexOf "lastIndexOf" Method "string, string -> int | string, string, int -> int | [T], T -> int",
    LowerAscii "lowerAscii" Method "string -> string",
    UpperAscii "upperAscii" Method "string -> string",
    Replace "replace" Method "string, string, string -> string | string, string, string, int -> string",
    Split "split" Method "string, string -> [string] | string, string, int -> [string]",
    Join "join" Method "[string] -> string | [string], string -> string",
    Substring "substring" Method "string, int -> string | string, int, int -> string",
    Trim "trim" Method "string -> string",
    Format "format" Method "string, [T] -> string",
    Quote "strings.quote" Global "string -> string",
    Reverse "reverse" Method "string -> string | [T] -> [T]",
    IsSorted "isSorted" Method "[O] -> bool",
    Sum "sum" Method "[O] -> O",
    Min "min" Method "[O] -> O",
    Max "max" Method "[O] -> O",
    Sort "sort" Method "[O] -> [O]",
    Distinct "distinct" Method "[T] -> [T]",
    Flatten "flatten" Method "[T] -> [any] | [T], int -> [any]",
    Slice "slice" Method "[T], int, int -> [T]",
    First "first" Method "[T] -> ?T",
    Last "last" Method "[T] -> ?T",
    Range "lists.range" Global "int -> [int]",
    SetContains "sets.contains" Global "[T], [T] -> bool",
    SetEquivalent "sets.equivalent" Global "[T], [T] -> bool",
    SetIntersects "sets.intersects" Global "[T], [T] -> bool",
    Greatest "math.greatest" Global "[O] -> O",
    Least "math.least" Global "[O] -> O",
    OptionalOf "optional.of" Global "T -> ?T",
    OptionalOfNonZero "optional.ofNonZeroValue" Global "T -> ?T",
    OptionalNone "optional.none" Global "-> ?any",
    Unwrap "optional.unwrap" Global "[?T] -> [T]",
    HasValue "hasValue" Method "?T -> bool",
    Value "value" Method "?T -> T",
    Or "or" Method "?T, ?U -> ?T",
    OrValue "orValue" Method "?T, U -> T",
    Quantity "quantity" Global "string -> quantity | number -> quantity",
    IsQuantity "isQuantity" Global "string -> bool | number -> bool",
    Sign "sign" Either "quantity -> int",
    IsInteger "isInteger" Method "quantity -> bool",
    AsInteger "asInteger" Method "quantity -> int",
    AsApproximateFloat "asApproximateFloat" Method "quantity -> double",
    QuantityAdd "add" Method "quantity, quantity -> quantity | quantity, int -> quantity",
    QuantitySubtract "sub" Method "quantity, quantity -> quantity | quantity, int -> quantity",
    IsGreaterThan "isGreaterThan" Method "quantity, quantity -> bool | version, version -> bool | semver, semver -> bool",
    IsLessThan "isLessThan" Method "quantity, quantity -> bool | version, version -> bool | semver, semver -> bool",
    CompareTo "compareTo" Method "quantity, quantity -> int | version, version -> int | semver, semver -> int",
    GetFullYear "getFullYear" Method "timestamp -> int | timestamp, string -> int",
    GetMonth "getMonth" Method "timestamp -> int | timestamp, string -> int",
    GetDate "getDate" Method "timestamp -> int | timestamp, string -> int",
    GetDayOfMonth "getDayOfMonth" Method "timestamp -> int | timestamp, string -> int",
    GetDayOfWeek "getDayOfWeek" Method "timestamp -> int | timestamp, string -> int",
    GetDayOfYear "getDayOfYear" Method "timestamp -> int | timestamp, string -> int",
    GetHours "getHours" Method "timestamp -> int | timestamp, string -> int | duration -> int",
    GetMinutes "getMinutes" Method "timestamp -> int | timestamp, string -> int | duration -> int",
    GetSeconds "getSeconds" Method "timestamp -> int | timestamp, string -> int | duration -> int",
    GetMilliseconds "getMilliseconds" Method "timestamp -> int | timestamp, string -> int | duration -> int",
    Label "label" Method "map, string -> string",
    Annotation "annotation" Method "map, string -> string",
    Hash "hash" Global "T -> string",
    Version "version" Global "string -> version",
    Major "major" Method "version -> int | semver -> int",
    Minor "minor" Method "version -> int | semver -> int",
    Patch "patch" Method "version -> int | semver -> int",
    Semver "semver" Global "string -> semver | string, bool -> semver",
    IsSemver "isSemver" Global "string -> bool | string, bool -> bool",
    Url "url" Global "string -> url",
    IsUrl "isURL" Global "string -> bool",
    GetScheme "getScheme" Method "url -> string",
    GetHost "getHost" Method "url -> string",
    GetHostname "getHostname" Method "url -> string",
    GetPort "getPort" Method "url -> string",
    GetEscapedPath "getEscapedPath" Method "url -> string",
    GetQuery "getQuery" Method "url -> any",
    Ip "ip" Global "string -> ip",
    IsIp "isIP" Global "string -> bool",
    IsCanonical "ip.isCanonical" Global "string -> bool",
    Family "family" Method "ip -> int",
    IsUnspecified "isUnspecified" Method "ip -> bool",
    IsLoopback "isLoopback" Method "ip -> bool",
    IsLinkLocalMulticast "isLinkLocalMulticast" Method "ip -> bool",
    IsLinkLocalUnicast "isLinkLocalUnicast" Method "ip -> bool",
    IsGlobalUnicast "isGlobalUnicast" Method "ip -> bool",
    Cidr "cidr" Global "string -> cidr",
    IsCidr "isCIDR" Global "string -> bool",
    ContainsIp "containsIP" Method "cidr, ip -> bool | cidr, string -> bool",
    ContainsCidr "containsCIDR" Method "cidr, cidr -> bool | cidr, string -> bool",
    IpOfCidr "ip" Method "cidr -> ip",
    Masked "masked" Method "cidr -> cidr",
    PrefixLength "prefixLength" Method "cidr -> int",
    Validate "validate" Method "format, string -> ?[string]",
    FormatNamed "format.named" Global "string -> ?format",
    FormatDns1123Label "format.dns1123Label" Global "-> format",
    FormatDns1123Subdomain "format.dns1123Subdomain" Global "-> format",
    FormatDns1035Label "format.dns1035Label" Global "-> format",
    FormatQualifiedName "format.qualifiedName" Global "-> format",
    FormatDns1123LabelPrefix "format.dns1123LabelPrefix" Global "-> format",
    FormatDns1123SubdomainPrefix "format.dns1123SubdomainPrefix" Global "-> format",
    FormatDns1035LabelPrefix "format.dns1035LabelPrefix" Global "-> format",
    FormatLabelValue "format.labelValue" Global "-> format",
    FormatUri "format.uri" Global "-> format",
    FormatUuid "format.uuid" Global "-> format",
    FormatByte "format.byte" Global "-> format",
    FormatDate "format.date" Global "-> format",
    FormatDatetime "format.datetime" Global "-> format",
}

impl Function {
    /// The parameters and the result of each overload. A method's target is its first parameter.
    pub fn signatures(self) -> impl Iterator<Item = (impl Iterator<Item = &'static str> + Clone, &'static str)> {
        self.signature_text().split('|').filter_map(|signature| {
            let (parameters, result) = signature.split_once('>')?;
            Some((parameters.split([',', ' ', '-']).filter(|name| !name.is_empty()), result.trim()))
        })
    }

    /// Ours alone, or too new for the policies of Kubernetes 1.34.
    pub fn is_missing_at_admission(self) -> bool {
        use Function::{Distinct, First, Flatten, Hash, Last, Range, Reverse, Slice, Sort, Unwrap};
        matches!(self, Hash | Distinct | First | Flatten | Last | Range | Reverse | Slice | Sort | Unwrap)
    }

    /// The oldest version whose policies may call it, if some may not.
    pub fn admissible_since(self) -> Option<KubernetesVersion> {
        use Function::{Cidr, Ip, IsCanonical, IsCidr, IsIp, IsSemver, Semver};
        // Methods need no entry, as their target comes from one of these.
        match self {
            Ip | IsIp | IsCanonical | Cidr | IsCidr => Some(KubernetesVersion::V1_31),
            _ if self.name().starts_with("format.") => Some(KubernetesVersion::V1_32),
            Semver | IsSemver => Some(KubernetesVersion::V1_34),
            _ => None,
        }
    }

    /// Whether the result may be one of the arguments, or part of one, whatever its type.
    pub fn returns_an_operand(self) -> bool {
        self.signatures().any(|(_, result)| result.contains(['T', 'O']) || result.contains("any"))
    }

    pub fn takes(self, arguments: usize) -> bool {
        self.signatures().any(|(parameters, _)| parameters.count() == arguments)
    }
}
