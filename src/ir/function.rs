//! The operators and functions of expressions, with their signatures.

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
    String "string" Global "O -> string | quantity -> string",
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
    IsGreaterThan "isGreaterThan" Method "quantity, quantity -> bool | version, version -> bool",
    IsLessThan "isLessThan" Method "quantity, quantity -> bool | version, version -> bool",
    CompareTo "compareTo" Method "quantity, quantity -> int | version, version -> int",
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
        use Function::{Distinct, First, Flatten, Hash, Last, Range, Reverse, Slice, Sort, Unwrap, Version};
        matches!(self, Hash | Version | Distinct | First | Flatten | Last | Range | Reverse | Slice | Sort | Unwrap)
    }

    pub fn takes(self, arguments: usize) -> bool {
        self.signatures().any(|(parameters, _)| parameters.count() == arguments)
    }
}
