// Decides rows from standard input through the C interface, with no crates:
//     rustc decide_rows.rs $(pkg-config --libs fastbayes) && ./decide_rows rule.fastbayes < rows.txt
use std::ffi::{c_char, c_void, CStr};
use std::io::Read;

#[repr(C)]
struct Rows {
    data: *const f64,
    rows: usize,
    columns: usize,
    row_stride: isize,
    column_stride: isize,
}

extern "C" {
    fn fastbayes_last_error() -> *const c_char;
    fn fastbayes_rule_from_bytes(bytes: *const u8, size: usize, rule: *mut *mut c_void) -> i32;
    fn fastbayes_rule_free(rule: *mut c_void);
    fn fastbayes_feature_count(rule: *const c_void) -> usize;
    fn fastbayes_action_name(rule: *const c_void, index: usize) -> *const c_char;
    fn fastbayes_decide_f64(
        rule: *const c_void,
        rows: *const Rows,
        out: *mut i32,
        size: usize,
        threads: i32,
    ) -> i32;
}

fn check(status: i32) -> Result<(), String> {
    match status {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(fastbayes_last_error()) }.to_string_lossy().into()),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let saved = std::fs::read(std::env::args().nth(1).ok_or("give a rule's file")?)?;
    let mut text = String::new();
    std::io::stdin().read_to_string(&mut text)?;
    let values: Vec<f64> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    unsafe {
        let mut rule = std::ptr::null_mut();
        check(fastbayes_rule_from_bytes(saved.as_ptr(), saved.len(), &mut rule))?;
        let columns = fastbayes_feature_count(rule);
        if values.len() % columns != 0 {
            return Err("the last row is incomplete".into());
        }
        let rows = Rows {
            data: values.as_ptr(),
            rows: values.len() / columns,
            columns,
            row_stride: columns as isize,
            column_stride: 1,
        };
        let mut actions = vec![0; rows.rows];
        check(fastbayes_decide_f64(rule, &rows, actions.as_mut_ptr(), actions.len(), 0))?;
        for action in actions {
            println!("{}", CStr::from_ptr(fastbayes_action_name(rule, action as usize)).to_str()?);
        }
        fastbayes_rule_free(rule);
    }
    Ok(())
}
