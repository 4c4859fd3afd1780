//! Declares constants and structs once, for both the host and the kernels.

/// Defines the items in Rust, with a test that `kernels/$header` declares the same.
///
/// Run the tests with `UPDATE_LAYOUT=1` to rewrite the headers. Fields named for memory hold device
/// addresses.
macro_rules! shared {
    (
        header $header:literal includes $included:literal;
        constants { $($(#[$const_doc:meta])* const $name:ident = $value:expr;)* }
        $($(#[$doc:meta])* struct $struct:ident {
            $($(#[$field_doc:meta])* $field:ident: $type:ident $([$len:expr])?,)*
        })*
    ) => {
        $($(#[$const_doc])* #[allow(dead_code, reason = "some are for kernels alone")]
        pub const $name: usize = $value;)*
        $(
            $(#[$doc])*
            #[allow(dead_code, reason = "some are for kernels alone")]
            #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
            #[repr(C)]
            pub struct $struct {
                $($(#[$field_doc])* pub $field: shared!(@type $type $($len)?),)*
            }
        )*

        #[test]
        fn the_kernels_layout_header_is_current() {
            let mut text = format!(
                "// Generated from {}, which explains it.\n#pragma once\n#include \"{}\"\n\n",
                file!(),
                $included
            );
            $(text += &format!("constexpr u32 {} = {};\n", stringify!($name), $name);)*
            $(
                text += &format!("\nstruct {} {{\n", stringify!($struct));
                $(
                    text += concat!("    ", stringify!($type), " ", stringify!($field));
                    $(text += &format!("[{}]", $len);)?
                    text += ";\n";
                )*
                text += "};\n";
            )*
            let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../kernels/", $header);
            if std::env::var_os("UPDATE_LAYOUT").is_some() {
                std::fs::write(path, &text).unwrap();
            }
            assert_eq!(std::fs::read_to_string(path).unwrap(), text);
        }
    };
    (@type $type:ident) => { $type };
    (@type $type:ident $len:expr) => { [$type; $len] };
}
pub(crate) use shared;
